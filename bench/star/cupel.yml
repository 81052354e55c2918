name: star
description: Orders, their lines, customers and products, each arriving as a feed of changes.
