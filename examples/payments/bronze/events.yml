description: Every billing event, as it was posted.
from: stream.raw_events
