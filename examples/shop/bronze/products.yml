description: A folder that an export overwrites, with new names for its parts.
from: data/products/*.csv
on_remove: supersede
