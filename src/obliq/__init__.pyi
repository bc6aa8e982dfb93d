from . import crt as crt
from . import fiber as fiber
from . import tomo as tomo
from .common.errors import InputError as InputError

__version__: str
