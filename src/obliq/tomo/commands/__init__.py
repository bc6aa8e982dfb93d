"""``obliq tomo``: a module per command, imported when it is called."""

from cyclopts import App

app = App(name="tomo", help="A multicast tree and its lossy links, from what the receivers got.")
for _name in ("infer", "send", "listen", "simulate", "compare"):
    app.command(f"{__name__}.{_name}:{_name}", name=_name)
