// Play, pause and the slider, for a world that is played from a recording.

import { $, setText } from "./dom.js";

const slider = $("slider");
let playing = false;
let movedAt = -Infinity;

export function showPlayer(playback) {
  $("player").hidden = !playback;
  $("pause").hidden = Boolean(playback); // the recording itself can stop
  if (!playback) return;
  playing = playback.playing;
  setText($("play"), playing ? "Pause" : "Play");
  setText($("played"), playback.label);
  slider.title = `To ${playback.end}`;
  // The thumb stays with the user until the replay has had time to follow.
  if (!slider.matches(":active") && performance.now() - movedAt > 500) slider.value = playback.share;
}

export const togglePlayer = () => $("play").click();

// onPlayer calls send with each order for the player.
export function onPlayer(send) {
  $("play").onclick = () => send({ play: !playing });
  // One order at a time, or an earlier place could overtake the last.
  let sending = false;
  slider.oninput = async () => {
    movedAt = performance.now();
    if (sending) return;
    sending = true;
    for (let sent; sent !== slider.value; ) await send({ share: Number((sent = slider.value)) });
    sending = false;
  };
}
