# Usage: Rscript man-pages.R MAN_FOLDER OUTPUT_FOLDER
# Writes each man page as HTML, with its links leading to the others.
folders <- commandArgs(trailingOnly = TRUE)
paths <- list.files(folders[1L], "[.]Rd$", full.names = TRUE)
pages <- lapply(paths, tools::parse_Rd, encoding = "UTF-8")
names(pages) <- sub("Rd$", "html", basename(paths))

aliases <- lapply(pages, function(page) {
  unlist(page[vapply(page, attr, "", "Rd_tag") == "\\alias"])
})
links <- setNames(rep(names(pages), lengths(aliases)), unlist(aliases))

# R's own pages are not in the site, so a link to one stays plain text. Any other is a fault.
check_link <- function(condition) {
  topic <- sub(".*missing link .(.*).$", "\\1", conditionMessage(condition))
  if (!exists(topic)) stop(conditionMessage(condition), call. = FALSE)
  invokeRestart("muffleWarning")
}

for (name in names(pages)) {
  withCallingHandlers(
    tools::Rd2HTML(pages[[name]], file.path(folders[2L], name), Links = links, Links2 = links),
    warning = check_link
  )
}
