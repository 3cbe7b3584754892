// Sends the draft to be judged as it is typed.
//
// One request runs at a time, followed by one for the newest draft. A slow one, as for a runaway
// rule, is aborted as soon as there is a newer draft.

import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Epoch, fetchApi, messageOf } from "../../api/client";
import type { DraftResult, Terms } from "../../api/types";
import type { Mark } from "../../editor/marks";
import { count } from "../../words";

const TIMEOUT_MS = 400;

export interface Judgement {
  /** The text of the rule that was judged. */
  text: string;
  draftResult?: DraftResult;
  error?: string;
}

export function useJudgement(text: string, terms: Terms, targets: string[]) {
  const body = JSON.stringify({ text, terms, targets });
  const epoch = useContext(Epoch);
  const [answered, setAnswered] = useState<{ body: string; judgement: Judgement }>();
  const running = useRef<{ doneOrTimedOut: Promise<unknown>; stop: () => void }>(null);
  useLayoutEffect(() => {
    let isNewest = true;
    const settle = (outcome: Omit<Judgement, "text">) => {
      if (isNewest) setAnswered({ body, judgement: { text, ...outcome } });
    };
    const start = () => {
      if (!isNewest) return;
      running.current?.stop();
      if (text.trim() === "") return settle({});
      const controller = new AbortController();
      const answer = fetchApi(
        "studio/judge",
        {},
        { method: "POST", body, signal: controller.signal },
      ).then(
        (draftResult) => settle({ draftResult }),
        (failure) => settle({ error: messageOf(failure) }),
      );
      const timeout = new Promise((resolve) => setTimeout(resolve, TIMEOUT_MS));
      running.current = {
        doneOrTimedOut: Promise.race([answer, timeout]),
        stop: () => controller.abort(),
      };
    };
    Promise.resolve(running.current?.doneOrTimedOut).then(start);
    return () => {
      isNewest = false;
    };
  }, [body, epoch]);
  return { judgement: answered?.judgement, isBusy: answered?.body !== body };
}

/** The editor's marks: the draft's errors, and one mark for each place and severity of findings. */
export function marksOf(draftResult: DraftResult | undefined): Mark[] {
  if (!draftResult) return [];
  const decided = new Map<string, Mark & { others: number }>();
  for (const { judged } of Object.values(draftResult.results)) {
    for (const { standing, place, addr, message } of judged?.findings ?? []) {
      if (!place || standing === "waived") continue;
      const severity = standing === "undecided" ? "warning" : "error";
      const known = decided.get(`${place.from} ${severity}`);
      if (known) {
        known.others += 1;
      } else {
        const named = addr && !message.startsWith(addr) ? `${addr}: ${message}` : message;
        decided.set(`${place.from} ${severity}`, { place, severity, message: named, others: 0 });
      }
    }
  }
  return [
    ...draftResult.faults.map(({ place, message, hint }): Mark => {
      return { place, severity: "error", message: hint ? `${message}\n${hint}` : message };
    }),
    ...[...decided.values()].map(({ others, ...mark }) => {
      const more = others > 0 ? `\nand ${count(others, "more finding")}` : "";
      return { ...mark, message: mark.message + more };
    }),
  ];
}
