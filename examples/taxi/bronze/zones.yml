description: The list of taxi zones, as it was published.
from: ${zones}
on_republish: supersede
