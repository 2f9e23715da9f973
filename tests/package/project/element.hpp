#pragma once

struct Element {
  int value;
};
