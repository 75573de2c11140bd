import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { colourOf } from "../parts.js";
import { isGuest } from "../token.js";
import { Notes, Said } from "./said.js";
import type { RoomProps } from "./table.js";

/** Messages drawn at first, and added each time the reader nears the top. */
const PAGE = 50;
const NEAR_TOP_PX = 800;
const AT_END_PX = 24;

/** Follows the talk while the reader is at its end, and otherwise never moves what they are reading. */
export function Transcript({ live, isHost, ask }: RoomProps): ReactNode {
  const { state } = live;
  const { messages } = state;
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  /** The first message drawn, while the reader is away from the end. */
  const [from, setFrom] = useState<number>();
  const following = useRef(true);
  const lastTop = useRef(0);
  const anchor = useRef<{ element: HTMLElement; top: number }>(undefined);
  const start = Math.max(0, Math.min(from ?? Number.POSITIVE_INFINITY, messages.length - PAGE));

  function toEnd(): void {
    const view = scroller.current;
    // The reader may have moved since the last scroll event, which comes only once a frame.
    if (!view || !following.current || (view.scrollTop < lastTop.current && !isAtEnd(view))) return;
    view.scrollTop = view.scrollHeight;
    lastTop.current = view.scrollTop;
  }

  function onScroll(): void {
    const view = scroller.current as HTMLDivElement;
    if (view.clientHeight === 0) return;
    if (isAtEnd(view) && view.scrollTop >= lastTop.current) following.current = true;
    else if (view.scrollTop < lastTop.current && !isAtEnd(view, 1)) following.current = false;
    lastTop.current = view.scrollTop;
    setFrom(following.current ? undefined : view.scrollTop < NEAR_TOP_PX ? Math.max(0, start - PAGE) : start);
  }

  useLayoutEffect(() => {
    const view = scroller.current as HTMLDivElement;
    // Older messages have been added above, so the view moves down by just their height.
    const { element, top = 0 } = anchor.current ?? {};
    const shift = element?.isConnected ? element.offsetTop - top : 0;
    if (shift !== 0 && !following.current) view.scrollTop += shift;
    if (shift !== 0 || !element?.isConnected) lastTop.current = view.scrollTop;
    const first = view.querySelector("article");
    anchor.current = first ? { element: first, top: first.offsetTop } : undefined;
    toEnd();
  });

  // biome-ignore lint/correctness/useExhaustiveDependencies: `toEnd` reads only refs
  useEffect(() => {
    const observer = new ResizeObserver(toEnd);
    for (const { current } of [scroller, content]) observer.observe(current as HTMLElement);
    return () => observer.disconnect();
  }, []);

  function jump(): void {
    following.current = true;
    lastTop.current = 0;
    setFrom(undefined);
  }

  const last = messages.at(-1);
  const canFork = isHost && !isGuest(live.id);
  return (
    <div className="transcript">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls has to take the keyboard */}
      <section ref={scroller} className="scroller" onScroll={onScroll} tabIndex={0} aria-label="Conversation">
        <div ref={content} className="column">
          {start === 0 && <Notes notes={live.notes.get("")} />}
          {messages.slice(start).map((message) => {
            const id = message.message_id;
            const isOpen = message === state.open?.message;
            const uses = state.toolUses.get(id);
            return (
              <Said
                key={id}
                {...{ message, uses, isHost, canFork, isOpen, ask }}
                give={live.give}
                text={isOpen ? live.streamed : message.text}
                progress={uses?.map((use) => [use.allow, use.started, use.result?.status]).join()}
                thinking={live.thinking.get(id)}
                error={live.errors.get(id)}
                notes={live.notes.get(id)}
                colour={colourOf(message.speaker, state.bots)}
                isLast={message === last}
              />
            );
          })}
        </div>
      </section>
      {from !== undefined && (
        <button type="button" className="jump primary" onClick={jump}>
          Jump to latest
        </button>
      )}
      <p className="unseen" aria-live="polite">
        {last?.text && `${last.speaker}: ${last.text}`}
      </p>
    </div>
  );
}

function isAtEnd({ scrollHeight, scrollTop, clientHeight }: HTMLElement, slack = AT_END_PX): boolean {
  return scrollHeight - scrollTop - clientHeight <= slack;
}
