// Runs on other people's pages as a classic script, so it imports nothing and leaves no global.
(() => {
  interface Visit {
    id: string;
    token: string;
    expires_at: string;
  }

  const script = document.currentScript as HTMLScriptElement;
  const { key = "", label = "Start a conversation", height = "32rem" } = script.dataset;
  const server = new URL(script.src).origin;
  const slot = `roundtable ${key}`;
  const box = document.createElement("div");
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: label });
  const problem = Object.assign(document.createElement("p"), { role: "alert" });
  box.className = "roundtable";
  button.style.cssText =
    "font:inherit;padding:.6em 1.2em;border:0;border-radius:.5em;background:#1f5fa8;color:#fff;cursor:pointer";

  function show({ id, token }: Visit): HTMLElement {
    const frame = Object.assign(document.createElement("iframe"), { title: label });
    frame.src = `${server}/embed/${encodeURIComponent(key)}/${id}?token=${token}`;
    frame.style.cssText = "width:100%;box-sizing:border-box;border:1px solid #8884;border-radius:.75rem";
    frame.style.height = height;
    button.textContent = "Start again";
    button.style.cssText =
      "font:inherit;font-size:.875em;border:0;background:none;color:inherit;text-decoration:underline;cursor:pointer";
    box.replaceChildren(frame, button, problem);
    return frame;
  }

  /** A session costs money, so it starts on a click and not with the page. */
  async function start(): Promise<void> {
    button.disabled = true;
    problem.textContent = "";
    try {
      const response = await fetch(`${server}/v1/embed/${encodeURIComponent(key)}/sessions`, {
        method: "POST",
      });
      const answer = await response.json();
      if (!response.ok) throw new Error(answer.error.message);
      show(answer).focus();
      sessionStorage.setItem(slot, JSON.stringify(answer));
    } catch (error) {
      problem.textContent =
        error instanceof TypeError
          ? "The conversation cannot be reached from this page."
          : (error as Error).message;
    }
    button.disabled = false;
  }

  button.addEventListener("click", start);
  box.append(button, problem);
  // A tag manager adds its scripts to the head, often after the page has loaded.
  if (!document.head.contains(script)) script.after(box);
  else if (document.readyState !== "loading") document.body.append(box);
  else document.addEventListener("DOMContentLoaded", () => document.body.append(box));
  const earlier: Visit | null = JSON.parse(sessionStorage.getItem(slot) ?? "null");
  if (earlier && Date.parse(earlier.expires_at) > Date.now()) show(earlier);
})();
