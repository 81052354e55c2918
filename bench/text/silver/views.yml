from: bronze.views
select: |
  view_id, viewed_at, lower(trim(email)) AS email, url,
  split_part(url, '/', 3) AS host,
  referrer, user_agent, comment, tags, device, params
unique:
  key: [view_id]
partition_by: [month(viewed_at)]
rules:
  - {name: no_address, when: "NOT contains(email, '@')", then: quarantine}
  - {name: not_https, when: "NOT starts_with(url, 'https://')", then: flag}
  - {name: unknown_device, when: device.os IS NULL, then: flag}
