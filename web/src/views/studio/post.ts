// Sends a query that is too long for a URL as a POST.

import { useContext, useLayoutEffect, useState } from "preact/hooks";
import { Epoch, type FetchState, fetchApi, messageOf } from "../../api/client";
import type { ApiResponses } from "../../api/types";

const PAUSE_MS = 150;

/** The last response stays until the next arrives. Requests are debounced while the user types. */
export function usePost<Path extends keyof ApiResponses>(
  path: Path,
  payload: object,
): FetchState<ApiResponses[Path]> & { isCurrent: boolean } {
  const [body, epoch] = [JSON.stringify(payload), useContext(Epoch)];
  const [fetched, setFetched] = useState<FetchState<ApiResponses[Path]> & { body?: string }>({});
  useLayoutEffect(() => {
    const controller = new AbortController();
    const settle = (outcome: FetchState<ApiResponses[Path]>) => {
      if (!controller.signal.aborted) setFetched({ body, ...outcome });
    };
    const send = () =>
      fetchApi(path, {}, { method: "POST", body, signal: controller.signal }).then(
        (data) => settle({ data }),
        (failure) => settle({ error: messageOf(failure) }),
      );
    const timer = setTimeout(send, fetched.body ? PAUSE_MS : 0);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [path, body, epoch]);
  return { ...fetched, isCurrent: fetched.body === body };
}
