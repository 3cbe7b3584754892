// Requests to the server. The browser authenticates them with the cookie that it got at sign-in.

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

/**
 * A counter that rises whenever the state or the root may have changed, so that every view
 * refetches.
 */
export const Epoch = createContext(0);

/** The result of a request. Both fields are absent while it is loading. */
export interface Asked<T> {
  data?: T;
  error?: string;
}

/** Fetches `path`. The last response stays in place while the same query is refetched. */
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

/**
 * Like `useAnswer`, but keeps the previous page until the next arrives, so its buttons keep the
 * focus.
 */
export function usePage<Path extends keyof Answers>(
  path: Path,
  query: Query,
): Asked<Answers[Path]> & { isBehind: boolean } {
  const asked = useAnswer(path, query);
  const last = useRef(asked);
  if (asked.data || asked.error) last.current = asked;
  return { ...last.current, isBehind: last.current !== asked };
}
