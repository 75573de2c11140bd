# yaml-language-server: $schema=../schemas/roster.schema.json
# You lead the party. Type what you do, or talk to a companion with @Brannoch or @Wick.
name: The dark lighthouse
topic: >-
  The lighthouse on Gull Rock has gone dark, and the ferry Marigold will reach the reef within the
  hour. The player, Brannoch and Wick land in the storm and find the door barred from inside.
  Keeper, set the scene.
goal: The Keeper has narrated the ferry's rescue or its wreck.
instructions: >-
  The person in the room is the player, who leads the party. Never speak or decide for the
  player. Stay in the story, and keep each reply under 60 words.
orchestrator:
  instructions: >-
    The Keeper opens, and answers each action of the player. Then let one companion react, and
    hold for the player.
bots:
  - ../bots/keeper.yaml
  - ../bots/brannoch.yaml
  - ../bots/wick.yaml
limits:
  # The game master and one companion, then it is the player's move.
  max_streak: 2
  min_turns: 8
  max_turns: 60
