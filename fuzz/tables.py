"""Fuzz the table reader."""

from pathlib import Path

from fuzz.harness import fuzz
from obliq.common.table import read_table

_ROWS = "".join(f"{1544 + i / 8},{-i / 4},{i}\n" for i in range(12))
SAMPLES = [
    f"Run 7\nSpan,5,nm\n\nx,y,n\nnm,dB,-\n{_ROWS}Total,1,2\n".encode(),
    f"# x y n\n{_ROWS}".replace(",", "  ").encode(),
    _ROWS.replace(",", ";").replace(".", ",").encode("utf-16"),
    b"level\n0,5\n1,25\n3\n",
    b'time,frame,value,remark\n2024-06-20 16:34:44,a,"1,290.5"\n20 Jun 2024,b,2,"x\ny"\n',
]


def read(path: Path) -> None:
    """Read a table, and each of its columns in every way."""
    table = read_table(path)
    table.find("x", "level")
    for column in range(table.width):
        assert len(table.text(column)) == len(table)
        if table.is_numeric(column):
            table.numbers(column, missing=True)
            table.exact(column)


if __name__ == "__main__":
    fuzz(read, SAMPLES)
