// browser.js: drives one page in headless Chromium, over the DevTools protocol on a pipe.
//
// The browser's only way out is a proxy in this process, which serves the given files at ORIGIN and
// refuses the rest. With SCREENSHOTS set to a folder, pictures are saved there.
'use strict';
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');

const TYPES = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.wasm': 'application/wasm',
};
const PATIENCE_MS = 100000;
const KEY_CODES = {
  Tab: 9,
  Enter: 13,
  Escape: 27,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  Backspace: 8,
};

async function serve(locate) {
  const server = http.createServer((request, response) => {
    const url = new URL(request.url, 'http://elsewhere');
    const file = url.origin === server.origin && locate(url.pathname);
    if (!file || !fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return response.writeHead(404).end();
    response.setHeader('Content-Type', TYPES[path.extname(file)] || 'application/octet-stream');
    return fs.createReadStream(file).pipe(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  server.origin = `http://127.0.0.1:${server.address().port}`;
  return server;
}

function launch(proxy, profile) {
  return spawn(
    'chromium',
    [
      '--headless',
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--disable-dev-shm-usage',
      `--user-data-dir=${profile}`,
      ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
      `--proxy-server=${proxy}`,
      '--proxy-bypass-list=<-loopback>',
      '--remote-debugging-pipe',
      '--window-size=1300,1000',
      'about:blank',
    ],
    { stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'], env: { ...process.env, HOME: profile } },
  );
}

class Page {
  errors = [];
  requests = [];
  #waiting = new Map();
  #sent = 0;

  constructor(browser, origin) {
    let rest = '';
    Object.assign(this, { browser, origin });
    browser.stdio[4].setEncoding('utf8').on('data', (text) => {
      const messages = (rest + text).split('\0');
      rest = messages.pop();
      for (const message of messages) this.#take(JSON.parse(message));
    });
  }

  #take({ id, result, error, method, params }) {
    if (id) this.#waiting.get(id)(result, error);
    else if (method === 'Network.requestWillBeSent') this.requests.push(params.request.url);
    else if (
      method === 'Runtime.exceptionThrown' ||
      method === 'Page.javascriptDialogOpening' ||
      params.type === 'error' ||
      params.entry?.level === 'error'
    )
      this.errors.push(JSON.stringify(params));
  }

  send(method, params = {}) {
    this.browser.stdio[3].write(`${JSON.stringify({ id: ++this.#sent, method, params, sessionId: this.session })}\0`);
    return new Promise((resolve, reject) => {
      this.#waiting.set(this.#sent, (result, error) => (error ? reject(new Error(error.message)) : resolve(result)));
    });
  }

  // In a new tab, which replaces the last.
  async open(url) {
    this.session = undefined;
    const last = this.targetId;
    const { targetId } = await this.send('Target.createTarget', { url: 'about:blank' });
    if (last) await this.send('Target.closeTarget', { targetId: last });
    this.targetId = targetId;
    this.session = (await this.send('Target.attachToTarget', { targetId, flatten: true })).sessionId;
    for (const domain of ['Page', 'Runtime', 'Log', 'Network']) await this.send(`${domain}.enable`);
    await this.send('Page.navigate', { url });
    await this.until(() => location.href !== 'about:blank' && document.readyState === 'complete');
  }

  // Runs the function in the page.
  async run(code, ...values) {
    const { result, exceptionDetails } = await this.send('Runtime.evaluate', {
      expression: `(${code})(...${JSON.stringify(values)})`,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  async until(code, ...values) {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; ) {
      const value = await this.run(code, ...values);
      if (value) return value;
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    throw new Error(`gave up waiting for ${code}\n${this.errors.join('\n')}`);
  }

  // Clicks, as a mouse would, the first such element whose text starts so.
  async click(selector, text) {
    const place = await this.run(
      (css, start) => {
        const found = [...document.querySelectorAll(css)].find((one) => one.textContent.startsWith(start));
        found.scrollIntoView({ block: 'center' });
        const { x, y, width, height } = found.getBoundingClientRect();
        return { x: x + width / 2, y: y + height / 2 };
      },
      selector,
      text,
    );
    for (const type of ['mousePressed', 'mouseReleased']) {
      await this.send('Input.dispatchMouseEvent', { type, ...place, button: 'left', clickCount: 1 });
    }
  }

  // Each key is a character, or a name such as "Enter".
  async press(...keys) {
    for (const key of keys) {
      const text = key === 'Enter' ? '\r' : KEY_CODES[key] ? undefined : key;
      for (const type of ['keyDown', 'keyUp']) {
        await this.send('Input.dispatchKeyEvent', { type, key, text, windowsVirtualKeyCode: KEY_CODES[key] });
      }
    }
  }

  // `scheme` is "light" or "dark".
  async emulate(width, height, scheme) {
    await this.send('Emulation.setEmulatedMedia', { features: [{ name: 'prefers-color-scheme', value: scheme }] });
    await this.send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false });
    await this.run(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  }

  async screenshot(name) {
    if (!process.env.SCREENSHOTS) return;
    await new Promise((resolve) => setTimeout(resolve, 2000)); // viewers draw as their data arrives
    const { data } = await this.send('Page.captureScreenshot');
    fs.writeFileSync(path.join(process.env.SCREENSHOTS, `${name}.png`), data, 'base64');
  }
}

// `locate` gives the file for a URL's path.
exports.withPage = async (use, locate = () => null) => {
  const server = await serve(locate);
  const profile = fs.mkdtempSync(path.resolve('chromium.'));
  const browser = launch(server.origin, profile);
  const closed = once(browser, 'close');
  const page = new Page(browser, server.origin);
  try {
    await use(page);
  } finally {
    page.session = undefined;
    page.send('Browser.close');
    await closed;
    server.close().closeAllConnections();
  }
};
