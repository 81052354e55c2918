description: Pages of the ${region} order API. An order comes again when it changes.
for_each: {region: [eu, us]}
from: data/orders/${region}/*.json
read: {records: data.orders, nested: typed}
