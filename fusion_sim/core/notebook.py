"""How a result gets its look in Jupyter, without depending on the package that draws it.

Jupyter asks the result itself for HTML, but results know nothing of reports. So `fusion_sim`'s
`__init__`, which stands above both and runs before either, sets `to_html`.
"""

from collections.abc import Callable

to_html: Callable[[object], str]
