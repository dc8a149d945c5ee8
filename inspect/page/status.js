// Says whether the picture is live, and if it is not, why.

import { $, setText } from "./dom.js";

const patienceMS = 2000;

let paused = false;
let askedAt; // of the frame that is on its way
let failure; // why the last one did not come
let frame;
let answeredAt;
let tickedAt; // when a frame last showed a new fence

export function asking() {
  askedAt = performance.now();
}

export function answered(next, isPaused) {
  answeredAt = performance.now();
  if (paused || next.playback?.playing === false || next.stats.Index.Fences !== frame?.stats.Index.Fences) tickedAt = answeredAt;
  [askedAt, failure, frame, paused] = [undefined, undefined, next, isPaused];
  show();
}

export function failed(error) {
  [askedAt, failure] = [undefined, error.message];
  show();
}

function describe() {
  const seconds = (ms) => `${Math.floor(ms / 1000)} s`;
  const waited = performance.now() - askedAt;
  if (waited > patienceMS) return ["lost", `the program has not answered for ${seconds(waited)}`];
  if (failure) return ["lost", failure];
  if (!frame) return ["", "connecting"];
  if (paused) return ["", "paused"];
  if (frame.playback?.playing === false) return ["", frame.playback.share < 1 ? "replay stopped" : "end of the replay"];
  if (answeredAt - tickedAt > patienceMS) return ["stalled", `no tick for ${seconds(answeredAt - tickedAt)}`];
  return ["live", "live"];
}

function show() {
  const [kind, text] = describe();
  $("status").className = kind;
  setText($("status"), text);
}

// A stopped process keeps its connections open, so no request fails to say so.
setInterval(show, 500);
