"""``obliq fiber``: a module per command, imported when it is called."""

from cyclopts import App

app = App(
    name="fiber",
    help="Positions of fibre Bragg grating reflections, from spectra or compressed samples.",
)
for _name in ("peaks", "track", "convert", "simulate", "bound"):
    app.command(f"{__name__}.{_name}:{_name}", name=_name)
