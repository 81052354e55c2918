name: shop
description: Daily dumps of a CRM and pages of nested orders, all made up.
subfolders: true
