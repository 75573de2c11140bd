import { type ReactNode, useEffect, useState } from "react";
import type { Status } from "../../protocol/events.js";
import { api } from "../api.js";

const REFRESH_MS = 5000;
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

interface Summary {
  id: string;
  name: string | null;
  status: Status;
  created_at: string;
  updated_at: string;
}

interface Page {
  sessions: Summary[];
  next_cursor: string | null;
}

export function Sessions(): ReactNode {
  const [newest, setNewest] = useState<Page>();
  const [older, setOlder] = useState<Page>();
  useEffect(() => {
    const refresh = (): void => void api<Page>("/sessions").then(setNewest, () => {});
    const timer = setInterval(refresh, REFRESH_MS);
    refresh();
    return () => clearInterval(timer);
  }, []);

  const all = [
    ...new Map(
      [...(older?.sessions ?? []), ...(newest?.sessions ?? [])].map((one) => [one.id, one]),
    ).values(),
  ];
  all.sort((a, b) => b.created_at.localeCompare(a.created_at));
  const cursor = (older ?? newest)?.next_cursor;
  async function loadOlder(): Promise<void> {
    const page = await api<Page>(`/sessions?cursor=${cursor}`);
    setOlder({ ...page, sessions: [...all, ...page.sessions] });
  }
  return (
    <>
      <List title="Live sessions" sessions={all.filter(({ status }) => status !== "ended")} />
      <List title="Past sessions" sessions={all.filter(({ status }) => status === "ended")} />
      {cursor && (
        <button type="button" onClick={loadOlder}>
          Show older sessions
        </button>
      )}
    </>
  );
}

function List({ title, sessions }: { title: string; sessions: Summary[] }): ReactNode {
  if (sessions.length === 0) return null;
  return (
    <section>
      <h2>{title}</h2>
      <ul className="sessions card">
        {sessions.map(({ id, name, status, updated_at }) => (
          <li key={id}>
            <a href={`/s/${id}`}>
              <strong>{name ?? "Untitled"}</strong>
              <time className="quiet" dateTime={updated_at}>
                {WHEN.format(new Date(updated_at))}
              </time>
              <span className={`status ${status}`}>{status}</span>
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}
