import {
  type KeyboardEvent,
  type ReactNode,
  useEffect,
  useId,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import type { Viewer } from "../../protocol/frames.js";
import { EVERYONE, nameKey } from "../../protocol/names.js";
import { Form, Problem } from "../parts.js";
import { recall, remember } from "../token.js";
import type { Live } from "./live.js";

const MAX_SUGGESTIONS = 8;

export function Composer({ live, you }: { live: Live; you: Viewer }): ReactNode {
  if (you.role === "watcher") return <p className="composer column quiet">You are watching.</p>;
  if (live.state.end && (you.name !== null || you.role !== "host")) return null;
  if (you.name !== null) return <Writer live={live} name={you.name} />;
  function join({ name = "" }: Record<string, string>): undefined {
    remember("name", name);
    live.takeName(name);
  }
  return (
    <Form className="composer column join" action="Join" onSubmit={join}>
      <label>
        Your name, to {you.role === "host" ? "speak and to host" : "take part"}
        <input name="name" required maxLength={64} autoComplete="nickname" defaultValue={recall("name")} />
      </label>
      <Problem>{live.nameRefused}</Problem>
    </Form>
  );
}

function Writer({ live, name }: { live: Live; name: string }): ReactNode {
  const { state, presence } = live;
  const field = useRef<HTMLTextAreaElement>(null);
  const list = useId();
  const [text, setText] = useState(recall(`draft ${live.id}`) ?? "");
  const [caret, setCaret] = useState(0);
  const [to, setTo] = useState("");
  const [picked, setPicked] = useState(0);
  const [unsent, setUnsent] = useState<{ text: string }[]>([]);
  const moveCaret = useRef<number>(undefined);

  const others = [
    ...state.bots.map((bot) => bot.name),
    ...(presence?.people ?? []).filter((one) => one !== name),
  ];
  const typed = /(?<![\p{L}\p{N}])@([^@\n]{0,64})$/u.exec(text.slice(0, caret))?.[1];
  const suggestions =
    typed === undefined || picked < 0
      ? []
      : [...others, EVERYONE]
          .filter((one) => nameKey(one).startsWith(typed.toLowerCase()))
          .slice(0, MAX_SUGGESTIONS);

  useLayoutEffect(() => {
    if (moveCaret.current !== undefined)
      field.current?.setSelectionRange(moveCaret.current, moveCaret.current);
    moveCaret.current = undefined;
    remember(`draft ${live.id}`, text);
  }, [text, live.id]);

  // Whoever has just given their name is about to write.
  useEffect(() => {
    if (live.hasJustJoined) field.current?.focus();
    live.hasJustJoined = false;
  }, [live]);

  function complete(chosen: string): void {
    const before = `${text.slice(0, caret - (typed ?? "").length)}${chosen} `;
    setText(before + text.slice(caret));
    setCaret(before.length);
    moveCaret.current = before.length;
  }

  async function send(interrupt?: true): Promise<void> {
    const message = { text: text.trim() };
    if (message.text === "") return;
    setText("");
    setUnsent((waiting) => [...waiting, message]);
    live.report(undefined);
    field.current?.focus();
    await live
      .send({ type: "say", ...message, to: to ? [to] : undefined, interrupt })
      .catch((error: Error) => {
        // What was refused goes back where it was typed.
        setText((since) => [message.text, since].filter(Boolean).join("\n"));
        live.report(error.message);
      });
    setUnsent((waiting) => waiting.filter((one) => one !== message));
  }

  function onKeyDown(event: KeyboardEvent): void {
    const { key, shiftKey, ctrlKey, metaKey, nativeEvent } = event;
    const chosen = suggestions[picked];
    if (nativeEvent.isComposing || shiftKey) return;
    if (chosen && (key === "Enter" || key === "Tab")) complete(chosen);
    else if (chosen && key === "Escape") setPicked(-1);
    else if (chosen && (key === "ArrowDown" || key === "ArrowUp"))
      setPicked((picked + (key === "ArrowDown" ? 1 : suggestions.length - 1)) % suggestions.length);
    else if (key === "Enter") void send(ctrlKey || metaKey || undefined);
    else return;
    event.preventDefault();
  }

  return (
    <div className={`composer column${to ? " whispering" : ""}`}>
      {!live.connected && unsent.length > 0 && (
        <p className="quiet">Will be sent on reconnecting: {unsent.map((one) => one.text).join(" · ")}</p>
      )}
      <div
        id={list}
        className="suggestions card"
        role="listbox"
        aria-label="Names"
        hidden={suggestions.length === 0}
      >
        {suggestions.map((one, index) => (
          <div
            key={one}
            id={`${list}-${index}`}
            role="option"
            tabIndex={-1}
            aria-selected={index === picked}
            onMouseDown={(event) => {
              event.preventDefault();
              complete(one);
            }}
          >
            @{one}
          </div>
        ))}
      </div>
      <textarea
        ref={field}
        rows={1}
        value={text}
        aria-label="Message"
        aria-autocomplete="list"
        aria-controls={list}
        aria-activedescendant={suggestions[picked] && `${list}-${picked}`}
        placeholder={to ? `Whisper to ${to}` : "Say something. @ calls on a bot."}
        onKeyDown={onKeyDown}
        onBlur={() => setPicked(-1)}
        onSelect={({ currentTarget }) => setCaret(currentTarget.selectionStart)}
        onChange={({ target }) => {
          setText(target.value);
          setCaret(target.selectionStart);
          setPicked(0);
        }}
      />
      <div className="actions">
        <select aria-label="Who hears it" value={to} onChange={({ target }) => setTo(target.value)}>
          <option value="">To everyone</option>
          {/* Someone who has left stays listed while chosen, so that a whisper is never said aloud by surprise. */}
          {[...new Set([...others, to])].filter(Boolean).map((one) => (
            <option key={one} value={one}>
              Whisper to {one}
            </option>
          ))}
        </select>
        {state.open && (
          <button
            type="button"
            title="Stop the reply and say this (Ctrl+Enter)"
            disabled={text.trim() === ""}
            onClick={() => send(true)}
          >
            Interrupt
          </button>
        )}
        <button type="button" className="primary" onClick={() => send()}>
          Send
        </button>
      </div>
    </div>
  );
}
