// Every page works without these scripts. They add live updates, filters, copying, shortcuts and MCP Apps.
import { setUpApp } from "./app.js";
import { setUpChips } from "./chips.js";
import { setUpCompletion } from "./complete.js";
import { setUpCopy } from "./copy.js";
import { setUpCountdown } from "./countdown.js";
import { setUpForms } from "./forms.js";
import { setUpKeys } from "./keys.js";
import { setUpLive } from "./live.js";
import { setUpLoop } from "./loop.js";
import { setUpPalette } from "./palette.js";
import { setUpPanes } from "./panes.js";
import { setUpPlace } from "./place.js";
import { setUpTests } from "./tests.js";
import { setUpTrees } from "./tree.js";
import { setUpTicks } from "./ticks.js";
import { setUpUpload } from "./upload.js";
import { setUpViewers } from "./viewer.js";

setUpPlace();
setUpLive();
setUpChips();
setUpForms();
setUpCompletion();
setUpCopy();
setUpCountdown();
setUpPalette();
setUpTrees(); // before the keys of the page, since a tree takes some for itself
setUpKeys();
setUpUpload();
setUpTicks();
setUpLoop();
setUpPanes();
setUpViewers();
setUpTests();
setUpApp();
