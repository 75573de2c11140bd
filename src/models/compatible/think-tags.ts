const OPENERS = ["<think>", "<thinking>", "<thought>"];
const CLOSER = "</think>";

export interface Sink {
  onText(text: string): void;
  onThinking(text: string): void;
}

/**
 * Parts the reasoning that opens a reply from its text, however the tags are split over pieces. A tag after
 * the text has begun is text: the bot may be talking about it. Whitespace before the text is dropped.
 */
export class ThinkTags {
  private state: "start" | "thinking" | "unopened" | "text";
  private closer = CLOSER;
  private held = "";

  /** @param unopened The chat template itself opens the reasoning, so only the closing tag will come. */
  constructor(
    private readonly sink: Sink,
    unopened: boolean,
  ) {
    this.state = unopened ? "unopened" : "start";
  }

  write(piece: string): void {
    if (this.state === "text") this.sink.onText(piece);
    else {
      this.held += piece;
      while (this.advance());
    }
  }

  end(isCutOff: boolean): void {
    const rest = this.held.trimStart();
    this.held = "";
    if (!rest) return;
    if (this.state === "thinking" || (this.state === "unopened" && isCutOff)) this.sink.onThinking(rest);
    else this.sink.onText(rest);
  }

  /** Hands on what can be told apart, and says whether the rest needs another look. */
  private advance(): boolean {
    if (this.state === "start") return this.begin();
    const { held, closer } = this;
    const at = held.indexOf(closer);
    if (at < 0 && this.state === "unopened") return false;

    const tag = held.lastIndexOf("<");
    const sure = at >= 0 ? at : tag >= 0 && closer.startsWith(held.slice(tag)) ? tag : held.length;
    this.held = held.slice(at >= 0 ? at + closer.length : sure);
    if (sure > 0) this.sink.onThinking(held.slice(0, sure));
    if (at >= 0) this.state = "start";
    return at >= 0;
  }

  private begin(): boolean {
    const held = this.held.trimStart();
    const tags = [...OPENERS, CLOSER];
    const tag = tags.find((one) => held.startsWith(one));
    this.held = held.slice(tag?.length);
    if (tag && tag !== CLOSER) {
      this.state = "thinking";
      this.closer = `</${tag.slice(1)}`;
    } else if (!tags.some((one) => tag || one.startsWith(held))) {
      this.state = "text";
      this.held = "";
      this.sink.onText(held);
    }
    return tag !== undefined;
  }
}

/** Whether a reply, tags and all, closes reasoning that it never opened. */
export function closesUnopened(content: string): boolean {
  return content.includes(`\n${CLOSER}`) && !content.includes("<think>");
}
