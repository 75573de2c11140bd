import { expect } from "vitest";
import { openServer } from "../support/table.js";
import { button, test, visit } from "./browser.js";

async function openBuilder() {
  const server = await openServer({ env: { ROUNDTABLE_MOCK: "true" } });
  const page = await visit(`${server.url}/build`);
  const box = (name) => page.getByRole("textbox", { name, exact: true }).first();
  return { server, page, box, yaml: box("YAML") };
}

test("the form clears a role, follows aliases, and starts from nothing", async () => {
  const { page, box, yaml } = await openBuilder();
  await yaml.fill("topic: &t Tea\nbots:\n  - name: Ada\n    role: Chair\n    system_prompt: *t\n");
  expect(await box("Persona").inputValue()).toBe("Tea");
  await box("Role").fill("");
  await box("Topic").fill("");
  expect(await yaml.inputValue()).toBe("bots:\n  - name: Ada\n    system_prompt: &t Tea\n");
  await yaml.fill("topic: *nowhere\n");
  expect(await box("Topic").isDisabled()).toBe(true);
  for (const start of ["", "# Mine\n"]) {
    await yaml.fill(start);
    await box("Title").fill("x");
    await box("Title").fill("");
    await button(page, "Seat a bot").click();
    expect(await yaml.inputValue()).toMatch(new RegExp(`^${start}\n?bots:\n  - name: Bot 1\n`));
  }
});

test("Start explains a proxy's error page, and a double click starts one session", async () => {
  const { server, page } = await openBuilder();
  await page.route(
    "**/v1/sessions",
    (route) => route.fulfill({ status: 502, body: "<h1>Bad Gateway</h1>" }),
    { times: 1 },
  );
  await button(page, "Start").click();
  await page.getByText("The server cannot be reached (502).").waitFor();
  await button(page, "Start").dblclick();
  await page.getByLabel("Your name").waitFor();
  expect((await server.api("GET", "/v1/sessions")).body.sessions).toHaveLength(1);
});
