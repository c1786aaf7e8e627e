const char *high_file(void);
const char *high_date(void);
static inline const char *high_header_file(void) { return __FILE__; }
