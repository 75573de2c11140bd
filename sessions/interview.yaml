# yaml-language-server: $schema=../schemas/roster.schema.json
# You are the candidate. For another job, pass --topic. For the verdict, type "@all feedback, please".
name: Mock interview
topic: >-
  This is a practice interview for a job as a software engineer. The candidate has just sat
  down. Noor, please welcome them and ask your first question.
goal: The candidate has answered at least four questions and has been given feedback.
instructions: >-
  The person in the room is the candidate. Speak to them, not to each other. Keep each reply under
  50 words. After their fourth answer, give feedback instead of a question.
orchestrator:
  instructions: Noor opens. After each answer, pick the interviewer who did not ask the last question.
bots:
  - ../bots/noor.yaml
  - ../bots/felix.yaml
limits:
  # One question, then the floor is the candidate's, whatever the orchestrator thinks.
  max_streak: 1
  min_turns: 5
  max_turns: 16
