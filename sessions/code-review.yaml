# yaml-language-server: $schema=../schemas/roster.schema.json
# git diff | roundtable run sessions/code-review.yaml --attach - --expect outcome.verdict=approve
name: Code review
topic: Review the attached change, for {{focus}} above all. May it be merged?
vars:
  focus: bugs and security
goal: Decide whether the change is approved or blocked, and say why.
opening: blind
instructions: >-
  Keep each reply under 80 words. Speak only of what is in the change, and quote the line. Block
  only for a fault that would hurt users. If no change is attached, say so and block.
bots:
  - name: Noor
    role: Security reviewer
    system_prompt: >-
      You read every change for what an attacker could do with it: input that reaches a query, a
      shell or a page, a check that was removed, a secret in the code. If you find nothing, you say so.
  - name: Emil
    role: Maintainer
    system_prompt: >-
      You will have to live with this code. You look for what it breaks: a wrong condition, a case
      that is not handled, a caller that was not updated. You ignore style. You give the verdict.
limits:
  min_turns: 2
  max_turns: 6
outcome:
  type: object
  properties:
    findings: { type: array, maxItems: 5, items: { type: string } }
    verdict: { type: string, enum: [approve, block] }
  required: [findings, verdict]
