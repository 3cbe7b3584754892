// Sends a query that is too long for a URL as a POST.

import { useContext, useLayoutEffect, useState } from "preact/hooks";
import { type Asked, ask, Epoch, messageOf } from "../../api/client";
import type { Answers } from "../../api/types";

const PAUSE_MS = 150;

/** The last response stays until the next arrives. Requests are debounced while the user types. */
export function usePosted<Path extends keyof Answers>(
  path: Path,
  question: object,
): Asked<Answers[Path]> & { isCurrent: boolean } {
  const [body, epoch] = [JSON.stringify(question), useContext(Epoch)];
  const [asked, setAsked] = useState<Asked<Answers[Path]> & { body?: string }>({});
  useLayoutEffect(() => {
    const asking = new AbortController();
    const settle = (outcome: Asked<Answers[Path]>) => {
      if (!asking.signal.aborted) setAsked({ body, ...outcome });
    };
    const send = () =>
      ask(path, {}, { method: "POST", body, signal: asking.signal }).then(
        (data) => settle({ data }),
        (failure) => settle({ error: messageOf(failure) }),
      );
    const timer = setTimeout(send, asked.body ? PAUSE_MS : 0);
    return () => {
      clearTimeout(timer);
      asking.abort();
    };
  }, [path, body, epoch]);
  return { ...asked, isCurrent: asked.body === body };
}
