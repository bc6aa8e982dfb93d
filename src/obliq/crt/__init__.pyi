from .estimation import decode as decode
from .result import Solution as Solution
from .simulation import simulate as simulate
