# yaml-language-server: $schema=../schemas/roster.schema.json
name: Town hall debate
topic: >-
  The motion is that our town should close Market Street to private cars from next spring.
  Imani speaks for it and Viktor against. Beatrix is in the chair and gives the verdict.
goal: Each side has answered the other's best argument, and Beatrix has named the winner and said why.
instructions: Keep each reply under 60 words. Make one argument, and never one that you have made before.
orchestrator:
  instructions: >-
    Imani opens. Alternate between Imani and Viktor, and call Beatrix after each has spoken twice.
    Do not hold. End the session once Beatrix has named a winner.
bots:
  - ../bots/imani.yaml
  - ../bots/viktor.yaml
  - ../bots/beatrix.yaml
limits:
  min_turns: 5
  max_turns: 12
