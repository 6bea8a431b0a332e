// opening.js FILE: prints how many seconds a running browser takes to load the page and paint it.
'use strict';
const { withPage } = require('../browser');
const { User } = require('./user');

withPage(async (page) => {
  await page.open('data:text/html,started');
  await new User(page).open(process.argv[2]);
  const painted = () =>
    new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))));
  console.log((await page.run(painted)) / 1000);
});
