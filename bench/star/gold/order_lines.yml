write_mode: merge-on-read
