; ModuleID = 'fft.c'
source_filename = "fft.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @fft(ptr nocapture noundef %0, ptr nocapture noundef %1, ptr nocapture noundef readonly %2, ptr nocapture noundef readonly %3) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(ptr %0, !18, !DIExpression(), !37)
    #dbg_value(ptr %1, !19, !DIExpression(), !37)
    #dbg_value(ptr %2, !20, !DIExpression(), !37)
    #dbg_value(ptr %3, !21, !DIExpression(), !37)
    #dbg_value(i32 0, !22, !DIExpression(), !38)
  br label %5, !dbg !39

5:                                                ; preds = %4, %11
  %6 = phi i32 [ 0, %4 ], [ %12, %11 ]
    #dbg_value(i32 %6, !22, !DIExpression(), !38)
  %7 = shl nuw nsw i32 1, %6
  %8 = add nsw i32 %7, -1
  %9 = sub nuw nsw i32 6, %6
    #dbg_value(i32 0, !24, !DIExpression(), !40)
  br label %14, !dbg !41

10:                                               ; preds = %11
  ret void, !dbg !42

11:                                               ; preds = %14
  %12 = add nuw nsw i32 %6, 1, !dbg !43
    #dbg_value(i32 %12, !22, !DIExpression(), !38)
  %13 = icmp eq i32 %12, 7, !dbg !44
  br i1 %13, label %10, label %5, !dbg !39, !llvm.loop !45

14:                                               ; preds = %5, %14
  %15 = phi i32 [ 0, %5 ], [ %48, %14 ]
    #dbg_value(i32 %15, !24, !DIExpression(), !40)
  %16 = and i32 %15, %8, !dbg !49
    #dbg_value(i32 %16, !27, !DIExpression(), !50)
  %17 = shl nuw nsw i32 %15, 1, !dbg !51
  %18 = sub nsw i32 %17, %16, !dbg !52
    #dbg_value(i32 %18, !30, !DIExpression(), !50)
  %19 = add nsw i32 %18, %7, !dbg !53
    #dbg_value(i32 %19, !31, !DIExpression(), !50)
  %20 = shl i32 %16, %9, !dbg !54
    #dbg_value(i32 %20, !32, !DIExpression(), !50)
  %21 = sext i32 %20 to i64, !dbg !55
  %22 = getelementptr inbounds i32, ptr %2, i64 %21, !dbg !55
  %23 = load i32, ptr %22, align 4, !dbg !55, !tbaa !56
  %24 = sext i32 %19 to i64, !dbg !60
  %25 = getelementptr inbounds i32, ptr %0, i64 %24, !dbg !60
  %26 = load i32, ptr %25, align 4, !dbg !60, !tbaa !56
  %27 = mul nsw i32 %26, %23, !dbg !61
  %28 = getelementptr inbounds i32, ptr %3, i64 %21, !dbg !62
  %29 = load i32, ptr %28, align 4, !dbg !62, !tbaa !56
  %30 = getelementptr inbounds i32, ptr %1, i64 %24, !dbg !63
  %31 = load i32, ptr %30, align 4, !dbg !63, !tbaa !56
  %32 = mul nsw i32 %31, %29, !dbg !64
  %33 = sub nsw i32 %27, %32, !dbg !65
  %34 = ashr i32 %33, 4, !dbg !66
    #dbg_value(i32 %34, !33, !DIExpression(), !50)
  %35 = mul nsw i32 %31, %23, !dbg !67
  %36 = mul nsw i32 %29, %26, !dbg !68
  %37 = add nsw i32 %35, %36, !dbg !69
  %38 = ashr i32 %37, 4, !dbg !70
    #dbg_value(i32 %38, !34, !DIExpression(), !50)
  %39 = sext i32 %18 to i64, !dbg !71
  %40 = getelementptr inbounds i32, ptr %0, i64 %39, !dbg !71
  %41 = load i32, ptr %40, align 4, !dbg !71, !tbaa !56
    #dbg_value(i32 %41, !35, !DIExpression(), !50)
  %42 = getelementptr inbounds i32, ptr %1, i64 %39, !dbg !72
  %43 = load i32, ptr %42, align 4, !dbg !72, !tbaa !56
    #dbg_value(i32 %43, !36, !DIExpression(), !50)
  %44 = add nsw i32 %34, %41, !dbg !73
  store i32 %44, ptr %40, align 4, !dbg !74, !tbaa !56
  %45 = add nsw i32 %38, %43, !dbg !75
  store i32 %45, ptr %42, align 4, !dbg !76, !tbaa !56
  %46 = sub nsw i32 %41, %34, !dbg !77
  store i32 %46, ptr %25, align 4, !dbg !78, !tbaa !56
  %47 = sub nsw i32 %43, %38, !dbg !79
  store i32 %47, ptr %30, align 4, !dbg !80, !tbaa !56
  %48 = add nuw nsw i32 %15, 1, !dbg !81
    #dbg_value(i32 %48, !24, !DIExpression(), !40)
  %49 = icmp eq i32 %48, 64, !dbg !82
  br i1 %49, label %11, label %14, !dbg !41, !llvm.loop !83
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "fft.c", directory: ".", checksumkind: CSK_MD5, checksum: "685fb71b64e9dff31018771d358a8065")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "fft", scope: !1, file: !1, line: 4, type: !11, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13, !13, !15, !15}
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64)
!14 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!15 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !16, size: 64)
!16 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !14)
!17 = !{!18, !19, !20, !21, !22, !24, !27, !30, !31, !32, !33, !34, !35, !36}
!18 = !DILocalVariable(name: "re", arg: 1, scope: !10, file: !1, line: 4, type: !13)
!19 = !DILocalVariable(name: "im", arg: 2, scope: !10, file: !1, line: 4, type: !13)
!20 = !DILocalVariable(name: "cosine", arg: 3, scope: !10, file: !1, line: 4, type: !15)
!21 = !DILocalVariable(name: "sine", arg: 4, scope: !10, file: !1, line: 4, type: !15)
!22 = !DILocalVariable(name: "pass", scope: !23, file: !1, line: 5, type: !14)
!23 = distinct !DILexicalBlock(scope: !10, file: !1, line: 5, column: 3)
!24 = !DILocalVariable(name: "n", scope: !25, file: !1, line: 6, type: !14)
!25 = distinct !DILexicalBlock(scope: !26, file: !1, line: 6, column: 5)
!26 = distinct !DILexicalBlock(scope: !23, file: !1, line: 5, column: 3)
!27 = !DILocalVariable(name: "k", scope: !28, file: !1, line: 7, type: !14)
!28 = distinct !DILexicalBlock(scope: !29, file: !1, line: 6, column: 34)
!29 = distinct !DILexicalBlock(scope: !25, file: !1, line: 6, column: 5)
!30 = !DILocalVariable(name: "top", scope: !28, file: !1, line: 8, type: !14)
!31 = !DILocalVariable(name: "bottom", scope: !28, file: !1, line: 8, type: !14)
!32 = !DILocalVariable(name: "turn", scope: !28, file: !1, line: 8, type: !14)
!33 = !DILocalVariable(name: "tr", scope: !28, file: !1, line: 9, type: !14)
!34 = !DILocalVariable(name: "ti", scope: !28, file: !1, line: 10, type: !14)
!35 = !DILocalVariable(name: "ur", scope: !28, file: !1, line: 11, type: !14)
!36 = !DILocalVariable(name: "ui", scope: !28, file: !1, line: 11, type: !14)
!37 = !DILocation(line: 0, scope: !10)
!38 = !DILocation(line: 0, scope: !23)
!39 = !DILocation(line: 5, column: 3, scope: !23)
!40 = !DILocation(line: 0, scope: !25)
!41 = !DILocation(line: 6, column: 5, scope: !25)
!42 = !DILocation(line: 17, column: 1, scope: !10)
!43 = !DILocation(line: 5, column: 36, scope: !26)
!44 = !DILocation(line: 5, column: 27, scope: !26)
!45 = distinct !{!45, !39, !46, !47, !48}
!46 = !DILocation(line: 16, column: 5, scope: !23)
!47 = !{!"llvm.loop.mustprogress"}
!48 = !{!"llvm.loop.unroll.disable"}
!49 = !DILocation(line: 7, column: 17, scope: !28)
!50 = !DILocation(line: 0, scope: !28)
!51 = !DILocation(line: 8, column: 19, scope: !28)
!52 = !DILocation(line: 8, column: 23, scope: !28)
!53 = !DILocation(line: 8, column: 41, scope: !28)
!54 = !DILocation(line: 8, column: 65, scope: !28)
!55 = !DILocation(line: 9, column: 17, scope: !28)
!56 = !{!57, !57, i64 0}
!57 = !{!"int", !58, i64 0}
!58 = !{!"omnipotent char", !59, i64 0}
!59 = !{!"Simple C/C++ TBAA"}
!60 = !DILocation(line: 9, column: 32, scope: !28)
!61 = !DILocation(line: 9, column: 30, scope: !28)
!62 = !DILocation(line: 9, column: 45, scope: !28)
!63 = !DILocation(line: 9, column: 58, scope: !28)
!64 = !DILocation(line: 9, column: 56, scope: !28)
!65 = !DILocation(line: 9, column: 43, scope: !28)
!66 = !DILocation(line: 9, column: 70, scope: !28)
!67 = !DILocation(line: 10, column: 30, scope: !28)
!68 = !DILocation(line: 10, column: 56, scope: !28)
!69 = !DILocation(line: 10, column: 43, scope: !28)
!70 = !DILocation(line: 10, column: 70, scope: !28)
!71 = !DILocation(line: 11, column: 16, scope: !28)
!72 = !DILocation(line: 11, column: 30, scope: !28)
!73 = !DILocation(line: 12, column: 20, scope: !28)
!74 = !DILocation(line: 12, column: 15, scope: !28)
!75 = !DILocation(line: 13, column: 20, scope: !28)
!76 = !DILocation(line: 13, column: 15, scope: !28)
!77 = !DILocation(line: 14, column: 23, scope: !28)
!78 = !DILocation(line: 14, column: 18, scope: !28)
!79 = !DILocation(line: 15, column: 23, scope: !28)
!80 = !DILocation(line: 15, column: 18, scope: !28)
!81 = !DILocation(line: 6, column: 30, scope: !29)
!82 = !DILocation(line: 6, column: 23, scope: !29)
!83 = distinct !{!83, !41, !84, !47, !48}
!84 = !DILocation(line: 16, column: 5, scope: !25)
