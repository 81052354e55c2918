# An envelope around whatever the sender has to say. Judging the payload is silver's work.
fields:
  - {name: source, type: string, required: true}
  - {name: source_id, type: string, required: true}
  - {name: ingested_at, type: timestamp, required: true}
  - {name: payload, type: json, required: true}
