# yaml-language-server: $schema=../schemas/roster.schema.json
name: Design review
topic: >-
  Our product pages take 3 seconds to load. Milo proposes to cache each page for 10 minutes,
  price included, and to ship it on Friday. In his test, pages load in 0.2 seconds. Prices
  change about 20 times a day. Do we ship it? @Ada, you first.
goal: Decide whether the cache ships on Friday, with one safeguard against stale prices and one named owner.
instructions: >-
  Keep each reply under 50 words and make one point. Everyone who is needed is at the table, so
  settle it here.
orchestrator:
  instructions: >-
    Let Ada object and Milo answer before Grace decides. Nobody else is coming, so do not hold.
    End the session once Grace has given a decision with a safeguard and an owner.
bots:
  - ../bots/ada.yaml
  - ../bots/milo.yaml
  - ../bots/grace.yaml
limits:
  min_turns: 4
  max_turns: 12
