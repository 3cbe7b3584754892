// Requests to the server. The browser authenticates them with the cookie that it got at sign-in.

import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ApiResponses } from "./types";

type Query = Record<string, string>;

export async function fetchApi<Path extends keyof ApiResponses>(
  path: Path,
  query: Query | string = {},
  request: RequestInit = {},
): Promise<ApiResponses[Path]> {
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
export interface FetchState<T> {
  data?: T;
  error?: string;
}

/** Fetches `path`. The last response stays in place while the same query is refetched. */
export function useFetch<Path extends keyof ApiResponses>(
  path: Path,
  query: Query = {},
  attempt = 0,
): FetchState<ApiResponses[Path]> {
  const queryString = String(new URLSearchParams(query));
  const epoch = useContext(Epoch);
  const [fetched, setFetched] = useState<FetchState<ApiResponses[Path]> & { queryString?: string }>(
    {},
  );
  useLayoutEffect(() => {
    const controller = new AbortController();
    const settle = (outcome: FetchState<ApiResponses[Path]>) => {
      if (!controller.signal.aborted) setFetched({ queryString, ...outcome });
    };
    fetchApi(path, queryString, { signal: controller.signal }).then(
      (data) => settle({ data }),
      (failure) => settle({ error: messageOf(failure) }),
    );
    return () => controller.abort();
  }, [path, queryString, epoch, attempt]);
  return fetched.queryString === queryString ? fetched : {};
}

/**
 * Like `useFetch`, but keeps the previous page until the next arrives, so its buttons keep the
 * focus.
 */
export function usePage<Path extends keyof ApiResponses>(
  path: Path,
  query: Query,
): FetchState<ApiResponses[Path]> & { isStale: boolean } {
  const fetched = useFetch(path, query);
  const last = useRef(fetched);
  if (fetched.data || fetched.error) last.current = fetched;
  return { ...last.current, isStale: last.current !== fetched };
}
