import { Template } from "@huggingface/jinja";
import type { LlamaModel, Token } from "node-llama-cpp";
import { type Prompt, turnsWithNote } from "../model.js";

const SLOT = /\uE000(\d+)\uE000/;

/** Turns a prompt into tokens by the model's own chat template, up to where its answer starts. */
export class ChatFormat {
  readonly #model: LlamaModel;
  readonly #template: Template;

  constructor(model: LlamaModel) {
    const source = model.fileInfo.metadata.tokenizer.chat_template;
    if (!source) throw new Error("it has no chat template, so it is not an instruct model");
    this.#model = model;
    // Today's date in a prompt would void every cache at midnight, and make the same prompt mean two things.
    this.#template = new Template(source.replaceAll("strftime_now", "no_date"));
    // A template that cannot take a conversation should fail the load, not each turn.
    this.tokens({ system: "s", turns: [{ role: "user", content: "u" }], note: "n" });
  }

  /** The template sees only numbered slots, so that no message can steer it or pass for a part of it. */
  tokens(prompt: Prompt): Token[] {
    const messages = [{ role: "system", content: prompt.system }, ...turnsWithNote(prompt)];
    const { bosString, eosString, bos, shouldPrependBosToken } = this.#model.tokens;
    const frame = this.#template.render({
      messages: messages.map(({ role }, index) => ({ role, content: `\uE000${index}\uE000` })),
      add_generation_prompt: true,
      enable_thinking: false,
      bos_token: bosString ?? "",
      eos_token: eosString ?? "",
      no_date: () => "unknown",
    });
    const tokens = frame
      .split(SLOT)
      .flatMap((part, index) =>
        index % 2 === 0 ? this.#model.tokenize(part, true) : this.text(messages[Number(part)]?.content ?? ""),
      );
    return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  }

  /** Tokenises as plain text. llama.cpp alone would still read markers such as `<think>` as one token. */
  text(text: string): Token[] {
    const model = this.#model;
    return model.tokenize(text.toWellFormed(), false, "trimLeadingSpace").flatMap((token) => {
      if (!model.getTokenAttributes(token).userDefined) return token;
      return [...model.detokenize([token], true)].flatMap((character) => model.tokenize(character, false));
    });
  }
}
