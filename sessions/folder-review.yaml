# yaml-language-server: $schema=../schemas/roster.schema.json
# roundtable run sessions/folder-review.yaml --config examples/folder-review/roundtable.yaml
name: Folder review
topic: Look at the files in the folder "{{folder}}". What would trip up a newcomer first? @Ines, you start.
vars:
  folder: .
goal: Agree on the one thing in the folder that most needs fixing, and name its file.
instructions: Read a file before you speak of it. Keep each reply under 60 words.
bots:
  - name: Ines
    role: Technical writer
    system_prompt: You list the folder, read what a newcomer would read first, and quote what is wrong or missing.
    tools: [files.list_directory, files.read_text_file]
  - name: Otto
    role: Sceptic
    system_prompt: You check each claim against the file itself, and say whether it holds.
    tools: [files.list_directory, files.read_text_file]
limits:
  min_turns: 2
  max_turns: 6
outcome:
  type: object
  properties:
    file: { type: string }
    problem: { type: string }
  required: [file, problem]
