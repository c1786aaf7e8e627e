const char *low_date(void) { return __FILE__ " " __DATE__; }
