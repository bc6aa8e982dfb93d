"""``obliq crt``: a module per command, imported when it is called."""

from cyclopts import App

app = App(name="crt", help="Several numbers from their noisy, unordered residues.")
for _name in ("decode", "unwrap", "tones", "design", "simulate"):
    app.command(f"{__name__}.{_name}:{_name}", name=_name)
