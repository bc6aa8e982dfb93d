from .estimation import infer as infer
from .newick import parse_newick as parse_newick
from .newick import to_newick as to_newick
from .receptions import Receptions as Receptions
from .result import Link as Link
from .result import Result as Result
from .tree import Tree as Tree
