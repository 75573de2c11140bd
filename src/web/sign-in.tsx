import type { ReactNode } from "react";
import type { Refusal } from "../protocol/errors.js";
import { api } from "./api.js";
import { Form } from "./parts.js";
import { setOperatorToken } from "./token.js";

export function needsSignIn({ code }: Refusal): boolean {
  return code === "unauthorized" || code === "forbidden";
}

export function SignIn(): ReactNode {
  async function signIn({ token = "" }: Record<string, string>): Promise<void> {
    setOperatorToken(token);
    await api("/rosters").catch((error: Refusal) => {
      setOperatorToken("");
      throw needsSignIn(error) ? new Error("That is not this server's token.") : error;
    });
    location.reload();
  }
  return (
    <Form action="Sign in" onSubmit={signIn}>
      <p className="quiet">
        If you were invited, open the link that you were sent. If you run this server, sign in.
      </p>
      <label>
        Operator's token
        <input name="token" type="password" required autoComplete="current-password" />
      </label>
    </Form>
  );
}
