// Requests to the handler. Addresses are relative, as it may be mounted anywhere.

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("the program does not answer");
  });
  if (response.ok) return response.json();
  const { status } = response;
  throw Object.assign(new Error((await response.text()).trim().slice(0, 300) || `status ${status}`), { status });
}

// address leaves out what is undefined, and repeats a name for each value of an array.
function address(name, query) {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value ?? []].flat().map((one) => [key, one]));
  return `${name}.json?${new URLSearchParams(pairs)}`;
}

export const get = (name, query = {}) => request(address(name, query));

// What is posted arrives even if the page is closing.
export const post = (name, body = {}, query = {}) =>
  request(address(name, query), { method: "POST", keepalive: true, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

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
    await rest(0); // the caller has yet to be given its function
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
