const char *low_date(void);
static inline const char *low_header_file(void) { return __FILE__; }
