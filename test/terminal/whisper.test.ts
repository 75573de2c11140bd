import { expect, test } from "vitest";
import { launch, roundtable, scratch } from "../support/cli.js";
import { bot, openTable, provider } from "../support/table.js";

const TOKEN = "operator-0123456789abcdef";

test("/invite in run makes a link that join takes, and /whisper reaches one bot alone", async () => {
  const fake = await provider();
  fake.replies.push("Mum is the word.");
  const cwd = scratch({ "r.yaml": { bots: [bot("Ada Park"), bot("Bo")] } });
  const run = launch(["run", "r.yaml", "--port", "0", "--name", "Ana"], {
    cwd,
    env: { ...fake.env, ROUNDTABLE_TOKEN: TOKEN },
  });
  run.child.stdin.write("/invite Ben Stone\n/whisper ada park swordfish\n");
  const [, link] = await run.printed(/as a speaker, .* npx roundtable join '(\S+)'/);
  await run.printed(
    /Ana \(whispering to Ada Park\): swordfish\nAda Park \(whispering to Ana\): Mum is the word\.\n/,
  );

  const watching = await roundtable(["join", link]);
  expect([watching.code, watching.stdout.includes("swordfish")]).toEqual([0, false]);
  const speaking = await roundtable(["join", link], { input: "/invite host\n/whisper Ana: psst\n" });
  expect(speaking.stderr).toContain("needs the role host");
  await run.printed(/Ben Stone \(whispering to Ana\): psst/);
  expect(run.output.stdout + run.output.stderr).not.toContain(TOKEN);
});

test("join uses the operator's token on loopback, where /invite and /regenerate work too", async () => {
  const env = { ROUNDTABLE_TOKEN: TOKEN };
  const { ana, server, id, path } = await openTable(
    { topic: "@Ada" },
    { env, replies: ["First.", "Second."] },
  );
  await ana.held();
  const input = "/invite watcher\n/regenerate\n";
  const { stdout, stderr } = await roundtable(["join", server.url + path, "--name", "Ben"], { env, input });
  expect(stdout).toContain("# Ada's message was taken back.\nAda: Second.");
  const [, token] = /as a watcher, .*token=([\w-]+)'/.exec(stderr);
  expect((await server.join(id, { token })).frames[0].you.role).toBe("watcher");
});

test("/invite in a run with no port says how to open one", async () => {
  const cwd = scratch({ "r.yaml": { bots: [bot("Ada")] } });
  expect((await roundtable(["run", "r.yaml", "--mock"], { cwd, input: "/invite\n" })).stderr).toContain(
    "--port",
  );
});

test("a run that listens on every address puts the server's name in an invite", async () => {
  const cwd = scratch({ "r.yaml": { bots: [bot("Ada")] } });
  const env = {
    ROUNDTABLE_TOKEN: TOKEN,
    ROUNDTABLE_HOST: "0.0.0.0",
    ROUNDTABLE_ALLOWED_HOSTS: "table.example",
  };
  const args = ["run", "r.yaml", "--mock", "--port", "0"];
  const { stdout, stderr } = await roundtable(args, { cwd, env, input: "/invite\n/end\n" });
  expect(stdout + stderr).toMatch(/join '\w+:\/\/table\.example:\d+\//);
});
