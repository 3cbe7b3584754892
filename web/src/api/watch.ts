// Keeps the page current. It polls the server, so a change to the state, a plan or an approval
// shows within seconds. It also refetches when the window regains the focus, to pick up edits to
// the root.

import { useLayoutEffect, useState } from "preact/hooks";
import { type FetchState, fetchApi, messageOf } from "./client";
import type { Overview } from "./types";

const POLL_MS = 4000;

export function useOverviewPolling(): FetchState<Overview> & { epoch: number } {
  const [watch, setWatch] = useState<FetchState<Overview> & { epoch: number }>({ epoch: 0 });
  useLayoutEffect(() => {
    const poll = async (isRefocused: boolean) => {
      try {
        const data = await fetchApi("overview");
        setWatch((old) => {
          const hasChanged = old.data && (isRefocused || old.error || old.data.news !== data.news);
          return old.data && !hasChanged
            ? old
            : { data, epoch: old.epoch + Number(Boolean(hasChanged)) };
        });
      } catch (failure) {
        setWatch((old) => ({ ...old, error: messageOf(failure) }));
      }
    };
    const onFocus = () => poll(true);
    const timer = setInterval(() => document.hidden || poll(false), POLL_MS);
    addEventListener("focus", onFocus);
    poll(false);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", onFocus);
    };
  }, []);
  return watch;
}
