name: text
description: Page views, which are mostly text that seldom repeats, in flat and nested columns.
