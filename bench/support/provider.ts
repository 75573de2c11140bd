import { Child } from "./child.js";
import type { Job, Script, Tally } from "./table.js";

/** The fake provider, in a process of its own so that its work is nobody's. */
export class Provider {
  private scripts = 0;

  private constructor(
    readonly child: Child,
    private readonly origin: string,
  ) {}

  static async start(): Promise<Provider> {
    const child = Child.typescript("support/provider-main.ts");
    return new Provider(child, await child.line());
  }

  get url(): string {
    return `${this.origin}/v1`;
  }

  /** Sets up a new model that follows the script. */
  async job(script: Script): Promise<Job> {
    const model = `fake-${++this.scripts}`;
    await fetch(`${this.origin}/scripts/${model}`, { method: "PUT", body: JSON.stringify(script) });
    return { url: this.url, model, turns: script.turns };
  }

  async tally({ model }: Job): Promise<Tally> {
    return (await fetch(`${this.origin}/scripts/${model}`)).json() as Promise<Tally>;
  }
}
