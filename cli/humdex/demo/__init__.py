"""The bundled tunes, and the folder that `humdex demo` makes of them."""
