import { type FormEvent, type ReactNode, useEffect, useId, useRef, useState } from "react";

const COLOURS = 8;

/** A bot's colour follows its seat. People share one. */
export function colourOf(name: string, seats: { name: string }[]): string {
  const seat = seats.findIndex((bot) => bot.name === name);
  return seat < 0 ? "person" : `seat-${seat % COLOURS}`;
}

export function Avatar({ name, colour }: { name: string; colour: string }): ReactNode {
  return (
    <span className={`avatar ${colour}`} aria-hidden="true">
      {[...name][0]?.toUpperCase()}
    </span>
  );
}

export function Problem({ children }: { children?: string }): ReactNode {
  return children ? (
    <p className="problem" role="alert">
      {children}
    </p>
  ) : null;
}

export function Masthead({ children }: { children?: ReactNode }): ReactNode {
  return (
    <header className="masthead">
      <a href="/" className="brand">
        <img src="/icon.svg" alt="" width="28" height="28" />
        Roundtable
      </a>
      {children}
    </header>
  );
}

interface FormProps {
  action: string;
  /** What it rejects with is shown, and what was typed stays. */
  onSubmit(values: Record<string, string>): Promise<unknown> | undefined;
  onCancel?(): void;
  cancel?: string;
  children?: ReactNode;
  className?: string;
}

export function Form({
  action,
  onSubmit,
  onCancel,
  cancel = "Cancel",
  children,
  className = "form",
}: FormProps): ReactNode {
  const [problem, setProblem] = useState<string>();
  const [busy, setBusy] = useState(false);
  async function submit(event: FormEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (busy) return;
    const values = [...new FormData(event.currentTarget)].map(([key, value]) => [key, String(value).trim()]);
    setBusy(true);
    setProblem(undefined);
    await onSubmit(Object.fromEntries(values))?.catch((error: Error) => setProblem(error.message));
    setBusy(false);
  }
  return (
    <form className={className} onSubmit={submit}>
      {children}
      <Problem>{problem}</Problem>
      <div className="actions">
        {onCancel && (
          <button type="button" onClick={onCancel}>
            {cancel}
          </button>
        )}
        <button type="submit" className="primary" aria-busy={busy}>
          {action}
        </button>
      </div>
    </form>
  );
}

/** The browser's own modal, which holds the focus, closes on Escape and hands the focus back. */
export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose(): void;
  children(close: () => void): ReactNode;
}): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby={heading}>
      <h2 id={heading}>{title}</h2>
      {children(() => dialog.current?.close())}
    </dialog>
  );
}
