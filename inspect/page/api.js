// Requests to the handler. Addresses are relative, as it may be mounted anywhere.

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("the program does not answer");
  });
  if (!response.ok) throw new Error((await response.text()).trim().slice(0, 300) || `status ${response.status}`);
  return response.json();
}

export const get = (name, query = {}) => request(`${name}.json?${new URLSearchParams(query)}`);

export const edit = (change) =>
  request("edit.json", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(change) });

// repeat calls step over and over, one call at a time, while wanted() holds and the
// tab is visible. step returns how long to rest. The function that repeat returns
// asks for a call soon, wanted or not.
export function repeat(step, wanted, failed) {
  let asked = false;
  let wake = () => {};
  const rest = (ms) =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      wake = () => (clearTimeout(timer), resolve());
    });
  (async () => {
    for (;;) {
      let ms = 200;
      if (!document.hidden && (asked || wanted())) {
        asked = false;
        ms = await step().catch((error) => (failed(error), 1000));
      }
      await rest(asked && !document.hidden ? Math.min(ms, 30) : ms);
    }
  })();
  return () => {
    asked = true;
    wake();
  };
}
