// Asks the server. The cookie that the token was traded for goes along by itself.

import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Answers } from "./types";

type Query = Record<string, string>;

export async function ask<Path extends keyof Answers>(
  path: Path,
  query: Query | string = {},
  request: RequestInit = {},
): Promise<Answers[Path]> {
  const response = await fetch(`/api/${path}?${new URLSearchParams(query)}`, request).catch(() => {
    throw new Error('the viewer does not answer; is "pravo serve" still running?');
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function messageOf(failure: unknown): string {
  return failure instanceof Error ? failure.message : String(failure);
}

/** Changes whenever the state or the root may have, so that everything shown is asked for again. */
export const Epoch = createContext(0);

export interface Asked<T> {
  data?: T;
  error?: string;
}

/** The last answer stays while the same question is asked again. */
export function useAnswer<Path extends keyof Answers>(
  path: Path,
  query: Query = {},
  attempt = 0,
): Asked<Answers[Path]> {
  const question = String(new URLSearchParams(query));
  const epoch = useContext(Epoch);
  const [asked, setAsked] = useState<Asked<Answers[Path]> & { question?: string }>({});
  useLayoutEffect(() => {
    const asking = new AbortController();
    const settle = (outcome: Asked<Answers[Path]>) => {
      if (!asking.signal.aborted) setAsked({ question, ...outcome });
    };
    ask(path, question, { signal: asking.signal }).then(
      (data) => settle({ data }),
      (failure) => settle({ error: messageOf(failure) }),
    );
    return () => asking.abort();
  }, [path, question, epoch, attempt]);
  return asked.question === question ? asked : {};
}

/** One page of many. It stays until the next has come, and with it the focus on its buttons. */
export function usePage<Path extends keyof Answers>(
  path: Path,
  query: Query,
): Asked<Answers[Path]> & { isBehind: boolean } {
  const asked = useAnswer(path, query);
  const last = useRef(asked);
  if (asked.data || asked.error) last.current = asked;
  return { ...last.current, isBehind: last.current !== asked };
}
